// The JSON that ../*_json.c writes. Times are nanoseconds. This file is only for the type checker.

/**
 * @typedef {object} ReportData
 * @property {number} rankCount
 * @property {Timeline | null} timeline
 * @property {{causedWaiting: HeatMap | null, messages: HeatMap | null}} heatMaps
 * @property {Table[]} tables
 * @property {FlameGraph | null} flameGraph
 */

/**
 * @typedef {object} Timeline
 * @property {number} start
 * @property {number[]} edges of the columns, from `start`
 * @property {number} threadsPerRow
 * @property {number} hiddenThreadCount
 * @property {"rank" | "thread"} hostNoun
 * @property {[start: number, end: number][]} diagnosedIntervals
 * @property {TimelineGroup} hosts
 * @property {TimelineGroup} gpus
 */

/** @typedef {{totalCount: number, rows: TimelineRow[]}} TimelineGroup */

/**
 * @typedef {object} TimelineRow
 * @property {string} label
 * @property {boolean} isDiagnosed
 * @property {number[]} totals by layer
 * @property {number[]} stepEnds in ten-thousandths of the duration
 * @property {number[][]} layers each column's percentage; empty for a layer with no time; the idle layer is the rest
 */

/** @typedef {[first: string, last: string]} Bucket */

/**
 * @typedef {object} HeatMap
 * @property {Bucket[]} rows
 * @property {Bucket[]} columns
 * @property {Measure[]} measures
 */

/** @typedef {{name: string, cells: number[]}} Measure The cells are in row-major order. */

/** @typedef {"text" | "rank" | "integer" | "thousandths" | "billionths"} ColumnType */
/** @typedef {{name: string, type: ColumnType}} Column */
/** @typedef {string | number | null} Cell */

/**
 * @typedef {object} Table
 * @property {string} name
 * @property {string} title
 * @property {string} description
 * @property {string} sortColumn
 * @property {number} total of the sort column, also of omitted rows
 * @property {number} sourceRowCount
 * @property {number} groupCount the row count after summing, and before omitting
 * @property {string[]} summedOver
 * @property {Column[]} columns
 * @property {Cell[][]} rows
 */

/**
 * @typedef {object} FlameGraph
 * @property {number} total
 * @property {boolean} isPruned
 * @property {string[]} names
 * @property {[parent: number, nameIndex: number, inclusive: number, exclusive: number][]} frames
 *     `parent` is 0 for the root, or else the position of an earlier frame, from 1
 */
