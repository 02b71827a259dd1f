// One step of compute.js in a module worker, in a worker that it starts, and in a classic worker made
// from a blob. Each is terminated as soon as it answers.

export function answerOf(url, options) {
  const worker = new Worker(url, options);
  return new Promise((resolve, reject) => {
    worker.onmessage = () => resolve(worker.terminate());
    worker.onerror = reject;
  });
}

export async function run() {
  await answerOf("worker.js?nest", { type: "module" });
  const code = `import("${new URL("compute.js", location)}").then((m) => m.run(1)).then(() => postMessage(1))`;
  await answerOf(URL.createObjectURL(new Blob([code], { type: "text/javascript" })));
}
