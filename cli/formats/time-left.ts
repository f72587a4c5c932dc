const UNITS = Object.entries({ y: 365 * 86_400, d: 86_400, h: 3600, m: 60 });

/** In the largest whole unit, as kubectl shows ages. Scripts know what has expired by `<invalid>`. */
export function formatTimeLeft(seconds: number): string {
  if (!(seconds >= 0)) return '<invalid>';
  const [unit, size] = UNITS.find(([, length]) => seconds >= length) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}
