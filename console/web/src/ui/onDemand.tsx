import { signal } from "@preact/signals";
import type { ComponentType } from "preact";
import { useEffect } from "preact/hooks";
import { Loading } from "./Notice";

/** Returns a component whose code is fetched when it is first shown. A failure goes to the nearest error boundary. */
export function onDemand<P extends object>(load: () => Promise<{ default: ComponentType<P> }>): ComponentType<P> {
  const loaded = signal<{ View?: ComponentType<P>; failure?: Error }>({});
  return function OnDemand(props: P) {
    useEffect(() => {
      load().then(
        (module) => (loaded.value = { View: module.default }),
        (error: unknown) => (loaded.value = { failure: error as Error }),
      );
    }, []);
    const { View, failure } = loaded.value;
    if (failure) throw failure;
    return View ? <View {...props} /> : <Loading />;
  };
}
