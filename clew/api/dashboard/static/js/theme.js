// A blocking script and not a module, so that the first paint already has the chosen theme.
try {
  document.documentElement.dataset.theme = localStorage.getItem("clew.theme") ?? "system";
} catch {
  document.documentElement.dataset.theme = "system";
}
