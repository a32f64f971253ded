import type { Schemas } from "../api/client";
import { counted } from "../format/numbers";
import "./cluster.css";

export const slotCount = 1024;

type Node = Schemas["Node"];

const namesSeen: string[] = [];

/** A node keeps its color as others join and die. The golden angle keeps any number of them apart. */
export function colorOf({ name }: Node) {
  if (!namesSeen.includes(name)) namesSeen.push(name);
  return { "--node": `oklch(0.62 0.17 ${260 - namesSeen.indexOf(name) * 137.5})` };
}

function position(slot: number) {
  const angle = (2 * Math.PI * slot) / slotCount;
  return { x: 120 * Math.sin(angle), y: -120 * Math.cos(angle) };
}

export function Ring({ nodes }: { nodes: Node[] }) {
  const count = new Set(nodes.map(({ name }) => name)).size;
  const gap = nodes.length > 1 ? 4 : 0;
  const arc = { r: 92, pathLength: slotCount, transform: "rotate(-90)" };
  return (
    <svg
      class="ring"
      viewBox="-135 -135 270 270"
      role="img"
      aria-label={`The ring of ${slotCount} slots, shared among ${counted(count, "node")}`}
    >
      <circle {...arc} />
      {nodes.map((node) => (
        <circle
          key={node.name}
          {...arc}
          style={{
            ...colorOf(node),
            strokeDasharray: `${Math.max(1, node.last_slot - node.first_slot + 1 - gap)} ${slotCount}`,
            strokeDashoffset: `${-node.first_slot - gap / 2}`,
          }}
        >
          <title>
            {node.name}: {node.first_slot} to {node.last_slot}
          </title>
        </circle>
      ))}
      {nodes.length <= 16 && nodes.map(({ first_slot }) => <text {...position(first_slot)}>{first_slot}</text>)}
      <text class="count" y={-6}>
        {count}
      </text>
      <text y={20}>{count === 1 ? "node" : "nodes"}</text>
    </svg>
  );
}
