import { defineConfig } from "vite";

const server = process.env.KINGFLEET_URL ?? "http://127.0.0.1:8080";

export default defineConfig({
  logLevel: "warn",
  build: { outDir: "../dist", emptyOutDir: true, assetsInlineLimit: 0, license: { fileName: "assets/licenses.txt" } },
  server: { proxy: { "/api": { target: server, ws: true } } },
});
