import { BlockList, isIP } from 'node:net';
import { isInDomain } from './url.ts';

/** The proxy that the environment names for a URL. As in curl, a lower-case variable wins over an upper-case one. */
export function proxyFor(url: string, env: NodeJS.ProcessEnv): string | undefined {
  const variable = (name: string): string => env[name]?.trim() || env[name.toUpperCase()]?.trim() || '';
  const { protocol, hostname, port } = new URL(url);
  const secure = protocol === 'https:';
  const proxy = variable(secure ? 'https_proxy' : 'http_proxy');
  if (!proxy) return undefined;

  const host = hostname.replace(/^\[|\]$|\.$/g, '');
  const exempt = variable('no_proxy')
    .toLowerCase()
    .split(/[\s,]+/);
  if (exempt.some((entry) => covers(entry, host, port || (secure ? '443' : '80')))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

/** An entry is `*`, a domain with its subdomains, an address or a CIDR range, with an optional port. */
function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, name = entry, onlyPort] = /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (name === '' || (onlyPort !== undefined && onlyPort !== port)) return false;
  return isIP(host) ? inRange(host, name) : isInDomain(host, name.replace(/^\*?\./, ''));
}

function inRange(address: string, range: string): boolean {
  const [network = '', bits] = range.split('/');
  if (!isIP(network)) return false;
  const width = isIP(network) === 4 ? 32 : 128;
  const prefix = bits === undefined ? width : /^\d+$/.test(bits) ? Number(bits) : Infinity;
  if (prefix > width) return false;
  const list = new BlockList();
  list.addSubnet(network, prefix, familyOf(network));
  return list.check(address, familyOf(address));
}

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 4 ? 'ipv4' : 'ipv6');
