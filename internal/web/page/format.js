// Numbers and durations as people read them.

export const count = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
export const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

const units = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1], ["ms", 0.001]];

export function duration(seconds) {
  const [unit, size] = units.find(([, size]) => seconds >= size) ?? units.at(-1);
  const value = Math.max(0, seconds / size);
  return `${Number(value.toFixed(value < 10 ? 1 : 0))} ${unit}`;
}

export const secondsBetween = (from, to) => (Date.parse(to) - Date.parse(from)) / 1000;
