import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { theme, unit } from "../format/preferences";
import { Empty } from "./Notice";
import { chartOptions, type Series } from "./chartOptions";
import { breakAtSilence } from "./silence";

export type { Series };

interface ChartProps {
  label: string;
  /** Milliseconds since 1970, rising. */
  times: number[];
  series: Series[];
  /** The milliseconds between points, if they are rollups and not readings. */
  step?: number;
  height?: number;
}

/** Lines over time, broken where nothing was reported. Dragging zooms in, and a double click zooms out. */
export function Chart(props: ChartProps) {
  const anything = props.series.some(({ values }) => values.some((value) => value != null));
  return anything ? <Plot {...props} /> : <Empty>Nothing was reported in this period.</Empty>;
}

function Plot({ label, times, series, step, height = 240 }: ChartProps) {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const zoomed = useRef(false);
  const design = useRef(series);
  design.current = series;
  const look = [theme.value, unit.value, ...series.map(({ name }) => name)].join();

  useLayoutEffect(() => {
    const element = frame.current;
    if (!element) return;
    const options = chartOptions(design.current, { width: element.clientWidth, height });
    options.hooks = { setSelect: [() => (zoomed.current = true)] };
    const drawn = (plot.current = new uPlot(options, [[], ...design.current.map(() => [])], element));
    zoomed.current = false;
    drawn.over.addEventListener("dblclick", () => (zoomed.current = false));
    const resizes = new ResizeObserver(() => drawn.setSize({ width: element.clientWidth, height }));
    resizes.observe(element);
    return () => {
      resizes.disconnect();
      drawn.destroy();
    };
  }, [look, height]);

  useLayoutEffect(() => {
    const columns = series.map(({ values }) => values);
    plot.current?.setData(breakAtSilence(times, columns, step), !zoomed.current);
  }, [times, series, step, look]);

  return <div ref={frame} class="chart" role="img" aria-label={label} />;
}
