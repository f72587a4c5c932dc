/** What editors show for each field, by its path. A list's items have the path of the list. */
export type FieldDocs = Readonly<Record<string, string>>;

/** The fields that the kubelet and kube-proxy both have. */
export const SHARED_DOCS: FieldDocs = {
  featureGates: 'Turns features of this component on or off by name. A gate that is not listed keeps its default.',
  logging: 'What this component writes to its own log, and how.',
  'logging.flushFrequency':
    'The longest that a log line waits in a buffer, as a duration or in nanoseconds. Default: 5s.',
  'logging.format': 'The format of log lines: text or json. Default: text.',
  'logging.options': 'Settings of each log format. They need the feature gate LoggingAlphaOptions.',
  'logging.options.json': 'Settings of the json format.',
  'logging.options.json.infoBufferSize':
    'The size of the buffer for stdout with splitStream, such as 64Ki. Default: 0, which is no buffer.',
  'logging.options.json.splitStream':
    'Write errors to stderr and other lines to stdout. Default: false, so both share one stream.',
  'logging.options.text': 'Settings of the text format.',
  'logging.options.text.infoBufferSize':
    'The size of the buffer for stdout with splitStream, such as 64Ki. Default: 0, which is no buffer.',
  'logging.options.text.splitStream':
    'Write errors to stderr and other lines to stdout. Default: false, so both share one stream.',
  'logging.verbosity': 'How much to log. A higher number logs more. Default: 0.',
  'logging.vmodule': 'Other verbosities for single source files. Only the text format supports them.',
  'logging.vmodule.filePattern': 'The name of a source file without its folder and .go, or a glob for such names.',
  'logging.vmodule.verbosity': 'The verbosity for the files that match.',
  showHiddenMetricsForVersion:
    'Keep serving the deprecated metrics that this release hides. The value must be the previous minor version, such as 1.33.',
};
