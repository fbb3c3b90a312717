// Every request carries this browser's key in a header. There are no cookies: see gatekeeper/web/access.py.

export const key = {
  get: () => localStorage.getItem("key"),
  set: (value) => localStorage.setItem("key", value),
  forget: () => localStorage.removeItem("key"),
};

const UNREACHABLE = {
  code: "unreachable",
  message: "The workbench did not answer. What you typed is still here.",
  next: "Check that gatekeeper serve is running, then try again.",
};

export function request(url, { headers, ...options } = {}) {
  const target = new URL(url, location.href);
  if (target.origin !== location.origin) throw new Error("The key is only for this workbench.");
  const proof = key.get() ? { Authorization: `Bearer ${key.get()}` } : {};
  return fetch(target, { ...options, redirect: "error", headers: { ...proof, ...headers } });
}

// Resolves to the server's answer, or to { error }.
export async function call(url, options = {}) {
  let response;
  try {
    response = await request(url, { ...options, headers: { ...options.headers, Accept: "application/json" } });
    if (response.headers.get("Content-Type")?.includes("json")) return await response.json();
    const message = (await response.text()).slice(0, 500);
    return { error: { code: `http-${response.status}`, message, next: "Try again." } };
  } catch (cause) {
    console.warn(cause);
    return { error: UNREACHABLE };
  }
}

export const post = (url, fields, headers) => call(url, { method: "POST", headers, body: new URLSearchParams(fields) });
