// How the map's lists and a search's listing both tell of a doubtful call, a person and a commit.

import { counted, day } from "../lib/format.js";
import { badge } from "../ui/controls.js";

export const LIKELY = "Only the name and the number of arguments fit.";

export const doubt = ({ certain = true }) => !certain && badge("likely", { tone: "medium", title: LIKELY });
export const workOf = (commits, last) => `${counted(commits, "commit")}, the last on ${day(last)}`;
export const originOf = ({ commit, date, author }) =>
  [commit.slice(0, 8), day(date), author].filter(Boolean).join(" · ");
