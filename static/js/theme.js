// Loaded before the first paint, so that a page never flashes in the wrong theme.
(() => {
  const prefersLight = matchMedia("(prefers-color-scheme: light)");
  const root = document.documentElement;

  function apply() {
    root.dataset.theme = localStorage.getItem("theme") ?? (prefersLight.matches ? "light" : "dark");
    document.dispatchEvent(new Event("themechange"));
  }

  prefersLight.addEventListener("change", apply);
  document.addEventListener("click", ({ target }) => {
    if (!target.closest("[data-theme-toggle]")) return;
    localStorage.setItem("theme", root.dataset.theme === "light" ? "dark" : "light");
    apply();
  });
  apply();
})();
