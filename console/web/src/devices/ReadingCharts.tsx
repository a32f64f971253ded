import { fromCelsius } from "../format/numbers";
import { Chart, type Series } from "../ui/Chart";
import { numberIn, type Reading } from "./period";

export const timesOf = (readings: Reading[]) => readings.map(({ time }) => Date.parse(time));

export const valuesOf = (readings: Reading[], field: string) => readings.map((reading) => numberIn(reading, field));

export function TemperatureChart({ readings, height }: { readings: Reading[]; height?: number }) {
  const degrees = (field: string) =>
    valuesOf(readings, field).map((value) => (value === undefined ? value : fromCelsius(value)));
  const series: Series[] = [
    { name: "Temperature", quantity: "degrees", color: "orange", values: degrees("temperature") },
    { name: "Set point", quantity: "degrees", color: "gray", style: "steps", values: degrees("target_c") },
  ];
  return (
    <Chart label="Temperature and set point over time" height={height} times={timesOf(readings)} series={series} />
  );
}

export function HumidityChart({ readings }: { readings: Reading[] }) {
  const series: Series = {
    name: "Humidity",
    quantity: "percent",
    color: "teal",
    values: valuesOf(readings, "humidity"),
  };
  return <Chart label="Humidity over time" height={160} times={timesOf(readings)} series={[series]} />;
}
