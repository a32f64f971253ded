"""A device on paho with a persistent session: it subscribes only if the server has none."""

import sys

from paho.mqtt import client as mqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

addr, device, key, version = sys.argv[1:]
host, port = addr.split(":")


def on_connect(client, _, flags, *rest):
    if not flags["session present"]:
        client.subscribe(f"devices/{device}/commands", 1)


def on_subscribe(client, *rest):
    client.publish(f"devices/{device}/telemetry", '{"temperature":24}', 1)
    print("published")


if version == "5":
    client = mqtt.Client(device, protocol=mqtt.MQTTv5)
    properties = Properties(PacketTypes.CONNECT)
    properties.SessionExpiryInterval = 3600
    options = {"clean_start": False, "properties": properties}
else:
    client, options = mqtt.Client(device, clean_session=False), {}
client.username_pw_set(device, key)
client.reconnect_delay_set(1, 1)
client.on_connect, client.on_subscribe = on_connect, on_subscribe
client.on_publish = lambda *rest: print("acknowledged")
client.on_message = lambda client, _, message: print(message.payload.decode())
client.connect(host, int(port), **options)
client.loop_forever()
