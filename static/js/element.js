/** Strings among `children` become text, never markup: all that a run says may be hostile. */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}
