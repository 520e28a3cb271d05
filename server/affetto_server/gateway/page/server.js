// Calls to the gateway, with its errors put into the page's own words.

const NAMES = {
  SOURCE: "the recording", REFERENCE: "the recording of the emotion", TEXT: "the text",
  VOICE: "the voice", EMOTION: "the emotion", INTENSITY: "the intensity", PCM: "the microphone's audio",
};
export const UNREACHABLE = "The server cannot be reached. Check that it is running, and try again.";
export const session = { token: "", needsToken: false, onRefusedToken: () => {} };

// Errors of these kinds no longer hold once the page has connected.
export class ConnectionError extends Error {}
export class TokenError extends ConnectionError {
  message = "The server needs its token, at the top of the page.";
}

// Turns an error that the server described into one to show.
export function refusal({ code, message }) {
  if (code === "unauthenticated") {
    session.onRefusedToken();
    return new TokenError();
  }
  const named = message.replace(/\b[A-Z]{3,}\b/g, (name) => NAMES[name] ?? name);
  return new Error(named[0].toUpperCase() + named.slice(1) + (/[.!?]$/.test(named) ? "" : "."));
}

// An empty token is sent too, so that a server which needs one says so at the first call.
export async function call(path, options = {}) {
  const headers = { Authorization: `Bearer ${session.token.replace(/[^ -~]/gu, "?")}`, ...options.headers };
  const response = await fetch(`v1/audio/${path}`, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  if (response.status === 401) throw refusal({ code: "unauthenticated" });
  const error = (await response.json().catch(() => null))?.error;
  throw error?.message ? refusal(error) : new Error(`The server is not answering (status ${response.status}). Try again.`);
}

export function checkSize(file, name, limit) {
  if (file?.size > limit) throw refusal({ message: `${name} is over the limit of ${limit / 1e6} MB` });
}

export function socket(path, start) {
  const opened = new WebSocket(new URL(`v1/audio/${path}`, location.href).href.replace(/^http/, "ws"));
  opened.binaryType = "arraybuffer";
  opened.onopen = () => opened.send(JSON.stringify({ type: "start", token: session.token, ...start }));
  return opened;
}
