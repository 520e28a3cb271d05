// Calls to the gateway, with its errors put into the page's own words.

const NAMES = {
  SOURCE: "the recording", REFERENCE: "the recording of the emotion", TEXT: "the text",
  VOICE: "the voice", EMOTION: "the emotion", INTENSITY: "the intensity", PCM: "the microphone's audio",
};
export const UNREACHABLE = "The server cannot be reached. Check that it is running, and try again.";
export const session = { token: "", onRefusedToken: () => {} };

export class TokenError extends Error {}

export function plain(message) {
  const named = message.replace(/\b[A-Z]{3,}\b/g, (name) => NAMES[name] ?? name);
  return named[0].toUpperCase() + named.slice(1) + (/[.!?]$/.test(named) ? "" : ".");
}

export async function call(path, options = {}) {
  const headers = { Authorization: `Bearer ${encodeURI(session.token)}`, ...options.headers };
  const response = await fetch(`v1/audio/${path}`, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  if (response.status === 401) {
    session.onRefusedToken();
    throw new TokenError("The server needs its token, at the top of the page.");
  }
  const message = (await response.json().catch(() => null))?.error?.message;
  throw new Error(message ? plain(message) : `The server is not answering (status ${response.status}). Try again.`);
}

export function socket(path, start) {
  const opened = new WebSocket(new URL(`v1/audio/${path}`, location.href).href.replace(/^http/, "ws"));
  opened.binaryType = "arraybuffer";
  opened.onopen = () => opened.send(JSON.stringify({ type: "start", token: session.token, ...start }));
  return opened;
}
