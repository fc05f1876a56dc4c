/** What an agent says when it ends its run. It is stored in transcripts, so its keys are fixed. */
export interface Answer {
  text: string;
  /** The object that it submitted with `submit_result` or `submit_review`. */
  data?: Record<string, unknown>;
  /** The agent says that the task needs no change to any file. */
  no_change_needed?: true;
}
