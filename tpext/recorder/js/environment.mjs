// The page, worker or script in which the recorder runs, and its clock.

/** @type {any} */
export const scope = globalThis;
/** What holds WebGPU's classes. In Node they need not be global. */
export const api = scope.tpextRecorderOptions?.api ?? scope;
export const inWorker = "WorkerGlobalScope" in scope;
// A page may replace these later, as fake timers do.
export const { setTimeout, clearTimeout, queueMicrotask } = scope;

// Browsers give at best 5 us steps; rounding removes the float noise behind them.
/** @param {number} ms */
export const rounded = (ms) => Math.round(ms * 1000) / 1000;
export const readClock = performance.now.bind(performance);
export const now = () => rounded(readClock());
