local json = {}

-- Decodes `text`, or returns `default` if there is none. Redis gives a missing value as false.
function json.decode_or(text, default)
  return text and cjson.decode(text) or default
end
