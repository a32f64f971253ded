// A device on MQTT.js with its defaults: it subscribes once, and leaves reconnecting to the library.
const [addr, id, key, version] = process.argv.slice(2);
const client = require("mqtt").connect(`mqtt://${addr}`, {
  username: id,
  password: key,
  protocolVersion: Number(version),
});
client.on("error", (error) => console.log(error.message));
client.on("message", (_, command) => console.log(String(command)));
client.subscribe(`devices/${id}/commands`, { qos: 1 }, () => {
  client.publish(`devices/${id}/telemetry`, '{"temperature":24}', { qos: 1 }, () => console.log("acknowledged"));
  console.log("published");
});
