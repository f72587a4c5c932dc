import { runnersOf } from './contest.js';
import type { Runner } from './race.js';
import { type Outcome, secondsOf } from './summary.js';

const [WIDTH, LEFT, TOP, GAP, BAR] = [900, 300, 56, 16, 18];
/** What leaves room for the label after it. */
const LONGEST = 360;
const COLOURS: Record<Runner, string> = { rival: '#9aa4b1', package: '#1f6feb', executable: '#1a7f37' };

const heightOf = ({ contest }: Outcome): number => runnersOf(contest).length * (BAR + 2) + GAP;
const bottomOf = (outcomes: readonly Outcome[]): number => outcomes.reduce((sum, one) => sum + heightOf(one), TOP);

/** @param full the length of the rival's bar in every row, since the times differ too much to share a scale */
function row(outcome: Outcome, top: number, full: number): string[] {
  const { contest } = outcome;
  const place = (seconds: number): number => LEFT + Math.round((full * seconds) / secondsOf(outcome, 'rival').median);
  const bars = runnersOf(contest).flatMap((runner, line) => {
    const { median, least, most } = secondsOf(outcome, runner);
    const y = top + line * (BAR + 2);
    const name = runner === 'rival' ? contest.rival : `tkadm ${runner}`;
    return [
      `<rect x="${LEFT}" y="${y}" width="${place(median) - LEFT}" height="${BAR}" fill="${COLOURS[runner]}"/>`,
      `<path d="M${place(least)} ${y + BAR / 2}H${place(most)}" stroke="#1f2328" stroke-width="2"/>`,
      `<text x="${place(most) + 8}" y="${y + 14}">${name} ${median.toFixed(1)} s</text>`,
    ];
  });
  const title = contest.title.replaceAll('`', '');
  return [`<text x="${LEFT - 12}" y="${top + 14}" text-anchor="end">${title}</text>`, ...bars];
}

/** An SVG with a group of bars for each contest that all its runners finished. */
export function chart(outcomes: readonly Outcome[]): string {
  const spreadsOf = (outcome: Outcome) => runnersOf(outcome.contest).map((runner) => secondsOf(outcome, runner));
  const whole = outcomes.filter((outcome) => spreadsOf(outcome).every(({ median }) => median > 0));
  const shares = whole.flatMap((outcome) =>
    spreadsOf(outcome).map(({ most }) => most / secondsOf(outcome, 'rival').median),
  );
  const height = bottomOf(whole);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" font-family="sans-serif" font-size="13">`,
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    '<text x="16" y="24" font-size="15" font-weight="bold">Median time, shorter is better</text>',
    '<text x="16" y="42" fill="#59636e">Each group is scaled to its grey bar. Lines run from the fastest run to the slowest.</text>',
    ...whole.flatMap((outcome, index) => row(outcome, bottomOf(whole.slice(0, index)), LONGEST / Math.max(...shares))),
    '</svg>\n',
  ].join('\n');
}
