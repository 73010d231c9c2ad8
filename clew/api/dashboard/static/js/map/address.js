/** Where a folder, a file, a line or a definition is on the map. */
export function codeLink({ project, namespace, path, line, symbol, ...view }) {
  const given = Object.entries({ project, namespace, path, symbol, line, ...view }).filter(([, value]) => value);
  return `/graph?${new URLSearchParams(given).toString().replaceAll("%2F", "/")}`;
}

/** For an entity that has a `path`: a folder, a file or a definition. */
export const entityOnMap = ({ project, namespace, path, type, name }) =>
  codeLink({ project, namespace, path, symbol: type === "identifier" && name });

/** For a link's clicks: `draw` shows its view without leaving the page. A click for a new tab is the browser's. */
export const inPlace = (draw) => (event) => {
  if (event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  draw();
};
