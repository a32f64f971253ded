import { useLayoutEffect } from "preact/hooks";

let guardedURL: string | undefined;

const mayLeave = () => confirm("Leave this page and lose the edits that are not saved?");

// These are added before the router's own listeners, and so can keep an event from it.
addEventListener("click", (event) => {
  const link = (event.target as Element).closest("a");
  const leaves = link && !link.download && !link.hash && !event.ctrlKey && !event.metaKey;
  if (guardedURL && leaves && link.href !== guardedURL && !mayLeave()) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }
});
addEventListener("popstate", (event) => {
  if (guardedURL && location.href.split("#")[0] !== guardedURL && !mayLeave()) {
    event.stopImmediatePropagation();
    history.pushState(null, "", guardedURL);
  }
});
addEventListener("beforeunload", (event) => {
  if (guardedURL) event.preventDefault();
});

/** Asks before the page is left, for as long as unsaved is true. */
export function useLeaveGuard(unsaved: boolean): void {
  useLayoutEffect(() => {
    guardedURL = unsaved ? location.href.split("#")[0] : undefined;
    return () => (guardedURL = undefined);
  }, [unsaved]);
}
