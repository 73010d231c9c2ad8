// Where to look, written `all`, `namespace:NAME`, `project:NAME`, `session:ID` or `namespace:NAME,project:NAME`.

import { get } from "./api.js";
import { viewer } from "./session.js";

const NAMESPACES_WITH_PROJECTS = 20;
const PROJECTS = 200;

export const homeScope = () => `namespace:${viewer.namespace}`;

export function scopeFields(scope) {
  if (scope === "all") return { all_namespaces: true };
  if (/^(project|session):/.test(scope)) return { namespaces: [viewer.namespace], pods: [scope] };
  const [, namespace, pod] = /^(?:namespace:)?([^,]*),?(.*)$/s.exec(scope);
  return { namespaces: [namespace], pods: pod ? [pod] : undefined };
}

/** The readable namespaces with their counts, the viewer's own first. */
export async function namespaces(signal) {
  const stored = (await get("/v1/status", {}, signal)).namespaces;
  const isOwn = (each) => each.namespace === viewer.namespace;
  const own = stored.find(isOwn) ?? { namespace: viewer.namespace, memories: 0, chunks: 0 };
  return [own, ...stored.filter((each) => !isOwn(each))];
}

export const namespaceChoices = async (signal) =>
  (await namespaces(signal)).map((each) => [each.namespace, each.namespace]);

/** Choices for `select`: each namespace is a group, with its projects. */
export async function scopeChoices(stored, signal) {
  const groups = stored.map(async ({ namespace }, place) => {
    const projects = place < NAMESPACES_WITH_PROJECTS ? await projectsOf(namespace, signal) : [];
    const within = projects.map((project) => [
      `namespace:${namespace},project:${project}`,
      `${namespace} / ${project}`,
    ]);
    return { group: namespace, choices: [[`namespace:${namespace}`, namespace], ...within] };
  });
  return [["all", "All namespaces"], ...(await Promise.all(groups))];
}

async function projectsOf(namespace, signal) {
  const { items } = await get("/v1/pods", { namespaces: namespace, limit: PROJECTS }, signal);
  return items
    .filter((pod) => pod.type === "project")
    .map((pod) => pod.name)
    .sort();
}
