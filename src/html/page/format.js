// Numbers and names as people read them.

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });
const COMPACT = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 3,
});

/** @param {number} count */
export const formatCount = (count) => WHOLE.format(count);

/** @param {number} count */
export const formatCompact = (count) => COMPACT.format(count);

/** @param {number} share */
export const formatShare = (share) => `${(share * 100).toFixed(1)}%`;

/** @param {number} count @param {string} noun */
export const formatCounted = (count, noun) =>
  `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} amount @param {number} base @param {string[]} units @param {number} digits */
function inUnits(amount, base, units, digits) {
  let unit = 0;
  for (; amount >= base && unit < units.length - 1; unit++) amount /= base;
  return `${amount >= 10 ** digits ? Math.round(amount) : Number(amount.toPrecision(digits))} ${units[unit]}`;
}

/** @param {number} bytes */
export const formatBytes = (bytes) => inUnits(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"], 3);

/** @param {number} nanoseconds */
export const formatTime = (nanoseconds, digits = 3) =>
  inUnits(nanoseconds, 1000, ["ns", "µs", "ms", "s"], digits);

/** @param {string} name */
export const baseName = (name) =>
  (name.startsWith("/") && name.slice(name.lastIndexOf("/") + 1)) || name;

/**
 * Round whole values between the ends, about as many as wanted.
 * @param {number} low @param {number} high @param {number} wanted
 */
export function roundTicks(low, high, wanted) {
  const rough = Math.max((high - low) / Math.max(wanted, 1), 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, i) => (first + i) * step);
}
