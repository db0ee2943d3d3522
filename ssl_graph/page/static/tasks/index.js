// Each task names its control: the script that says how its labels are chosen and shown.
// one_class.js describes what such a script offers.

import { NO_CLASS } from "../actions.js";
import * as number from "./number.js";
import * as one_class from "./one_class.js";
import * as tags from "./tags.js";

export const CONTROLS = { number, one_class, tags };

/** @param {{server: Server}} s */
export const controlOf = ({ server }) => CONTROLS[server.control];

/** Whether labels name classes, which can be edited and voted for.
 * @param {{server: Server}} s */
export const hasClasses = ({ server }) => server.other_answers.includes(NO_CLASS);
