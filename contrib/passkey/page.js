"use strict";

const decode = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
const encode = (buffer) =>
  btoa(String.fromCharCode(...new Uint8Array(buffer))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

// sign runs a ceremony, "create" or "get", and returns the credential as JSON.
async function sign(ceremony, publicKey) {
  publicKey.challenge = decode(publicKey.challenge);
  for (const item of [publicKey.user ?? [], publicKey.allowCredentials ?? [], publicKey.excludeCredentials ?? []].flat()) {
    item.id = decode(item.id);
  }
  const credential = await navigator.credentials[ceremony]({ publicKey });
  const response = { transports: credential.response.getTransports?.() };
  const fields = ceremony === "create" ? ["attestationObject"] : ["authenticatorData", "signature", "userHandle"];
  for (const name of ["clientDataJSON", ...fields]) {
    if (credential.response[name]) response[name] = encode(credential.response[name]);
  }
  return JSON.stringify({ id: credential.id, rawId: encode(credential.rawId), type: credential.type, response });
}

function explain(error) {
  if (!window.PublicKeyCredential) return "This browser cannot use passkeys. Open the link in another one.";
  if (error.name === "InvalidStateError") return "This device already has a passkey for this caller.";
  if (error.name === "NotAllowedError") return "No passkey was used: the prompt was closed, or this device has none that fits. You can try again.";
  return "The passkey could not be used: " + error.message;
}

const form = document.querySelector("form[data-ceremony]");
form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const problem = document.getElementById("problem");
  problem.textContent = "";
  try {
    form.elements.credential.value = await sign(form.dataset.ceremony, JSON.parse(form.dataset.options));
    form.submit();
  } catch (error) {
    problem.textContent = explain(error);
  }
});

const invite = document.getElementById("open");
if (invite) {
  invite.elements.token.value = location.hash.slice(1);
  invite.submit();
}
