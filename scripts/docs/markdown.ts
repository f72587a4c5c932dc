/** A generated page. */
export function page(title: string, ...parts: string[]): string {
  return `${['<!-- Made by `npm run docs`. Do not edit. -->', `# ${title}`, ...parts].join('\n\n')}\n`;
}

export function table(heading: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [line(heading), `|${'---|'.repeat(heading.length)}`, ...rows.map(line)].join('\n');
}
