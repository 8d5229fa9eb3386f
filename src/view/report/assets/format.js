// Numbers as text, the same in every locale.

const INTEGER_FORMAT = new Intl.NumberFormat("en-US");

/** @param {number} value */
function formatInteger(value) {
    return INTEGER_FORMAT.format(value);
}

/**
 * @param {number} count
 * @param {string} noun
 */
function formatCount(count, noun) {
    return `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Gives three significant digits, in the largest unit that fits.
 * @param {number} value in the first unit
 * @param {string[]} units each 1,000 times the previous one
 */
function formatScaled(value, units) {
    let unitIndex = 0;
    let scaled = value;
    for (; unitIndex + 1 < units.length && Math.abs(scaled) >= 999.5; unitIndex++) {
        scaled /= 1000;
    }
    const isInteger = unitIndex === 0 || scaled >= 99.95;
    const digits = isInteger ? formatInteger(Math.round(scaled)) : scaled.toFixed(scaled < 9.995 ? 2 : 1);
    return `${digits} ${units[unitIndex]}`;
}

/** @param {number} nanoseconds */
function formatDuration(nanoseconds) {
    return nanoseconds === 0 ? "0 s" : formatScaled(nanoseconds, ["ns", "µs", "ms", "s"]);
}

/** @param {number} byteCount */
function formatBytes(byteCount) {
    return formatScaled(byteCount, ["B", "kB", "MB", "GB", "TB", "PB"]);
}

/** @param {number} fraction */
function formatPercent(fraction) {
    return `${(100 * fraction).toFixed(1)}%`;
}

/**
 * Gives seconds, with enough decimals to distinguish times that are `resolution` apart.
 * @param {number} nanoseconds
 * @param {number} resolution in nanoseconds
 */
function formatSeconds(nanoseconds, resolution) {
    return (nanoseconds / 1e9).toFixed(clamp(9 - Math.floor(Math.log10(resolution)), 0, 9));
}

/**
 * @param {number} value
 * @param {number} min
 * @param {number} max
 */
function clamp(value, min, max) {
    return Math.min(Math.max(value, min), max);
}
