// A new course starts in the browser's time zone.
const zones = document.querySelector("[data-guess-zone] [name=time_zone]");
const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
// Some browsers give a zone's former name, such as Asia/Calcutta, which the server may not list.
const inBrowserWords = (timeZone) => {
  try {
    return Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    return null;
  }
};
if (zones && own !== "UTC") {
  const names = [...zones.options].map((option) => option.value);
  zones.value = names.includes(own) ? own : (names.find((name) => inBrowserWords(name) === own) ?? "");
}
