const BINARY = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const DECIMAL = ['', 'k', 'M', 'G', 'T', 'P', 'E'];

/** A whole amount as Kubernetes prints it: `1024Mi` is `1Gi`, and `1.5Gi` is `1536Mi`. Any other text stays. */
export function canonicalQuantity(text: string): string {
  const [, whole, fraction = '', suffix = ''] = /^(\d+)(?:\.(\d+))?([KMGTPE]i|[kMGTPE])?$/.exec(text) ?? [];
  if (whole === undefined) return text;
  const [suffixes, step] = suffix.endsWith('i') ? [BINARY, 1024n] : [DECIMAL, 1000n];
  const scaled = BigInt(whole + fraction) * step ** BigInt(suffixes.indexOf(suffix));
  const divisor = 10n ** BigInt(fraction.length);
  if (scaled % divisor !== 0n) return text;
  let [amount, power] = [scaled / divisor, 0];
  for (; amount !== 0n && amount % step === 0n && power < suffixes.length - 1; power++) amount /= step;
  return `${amount}${suffixes[power]}`;
}
