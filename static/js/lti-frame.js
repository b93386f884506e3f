// A page in a learning system's frame waits for what is decided in a window of the lab's own.
const ASK_EVERY_MS = 1500;
const GIVE_UP_MS = 30 * 60 * 1000;

async function waitFor(url) {
  for (const end = Date.now() + GIVE_UP_MS; Date.now() < end; ) {
    await new Promise((resolve) => setTimeout(resolve, ASK_EVERY_MS));
    const status = (await fetch(url, { method: "HEAD" }).catch(() => null))?.status;
    if (status === 200 || status === 404) return location.replace(url);
  }
}

const opener = document.querySelector("[data-then-wait-for]");
opener?.addEventListener(
  "click",
  () => {
    document.getElementById("opened").hidden = false;
    waitFor(opener.dataset.thenWaitFor);
  },
  { once: true },
);
if (document.querySelector("[data-wait-for]")) waitFor(location.href);
document.querySelector("[data-sends-itself]")?.submit();
if (document.querySelector("[data-registered]")) (window.opener ?? parent).postMessage({ subject: "org.imsglobal.lti.close" }, "*");
