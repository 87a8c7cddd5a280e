// Questions whose answer depends on what the reader chose. An answer is never left under another question.

import { Refusal } from "./data.js";

const PATIENCE = 700; // milliseconds for which an answer may outlast its question

/**
 * Returns ask(key, fetch), which passes what fetch() resolves to on to show. Where there is no
 * answer, or none yet for a new key, it calls clear with a sentence that says so. One question
 * is in flight at a time, and only the latest waits. ask.drop(text) gives up on all of them.
 */
export function asker(show, clear) {
  let latest, shownKey, running, timer;

  async function run() {
    for (let asked; latest && asked !== latest; ) {
      asked = latest;
      const outcome = await asked.fetch().then((answer) => ({ answer }), (error) => ({ error }));
      if (asked.key !== latest?.key) continue;
      clearTimeout(timer);
      timer = null;
      shownKey = outcome.error ? null : asked.key;
      if (outcome.error) clear(sentence(outcome.error));
      else show(outcome.answer);
    }
  }

  function ask(key, fetch) {
    latest = { key, fetch };
    if (key !== shownKey) timer ??= setTimeout(() => clear("Waiting for the daemon…"), PATIENCE);
    return (running ??= run().finally(() => (running = null)));
  }

  ask.drop = (text) => {
    clearTimeout(timer);
    latest = shownKey = timer = null;
    if (text) clear(text);
  };
  return ask;
}

const sentence = (error) => (error instanceof Refusal ? `No answer: ${error.message}.` : `No answer: the daemon is unreachable (${error.message}).`);
