// Which sensors matter most, and which are not used as they come.

const SENSOR_MOODS = { "left out": "bad", missing: "bad", "faulty, but used": "bad", corrected: "warn", "set aside": "warn" };

function showSensors({ view: { sensors } }) {
  if (!reveal("sensors-part", sensors.listed.length)) return;
  const rows = sensors.listed.map(({ name, importance, state, why }) =>
    row(name, named(name), cell(state, why, `words ${SENSOR_MOODS[state] ?? ""}`), bar(importance)),
  );
  fill(
    "sensors-hint",
    "Importance: what a sensor alone tells about the class, as a share of all. ",
    sensors.treated ? `${counted(sensors.treated, "is", "are")} not in normal use.` : "All are in use.",
    rows.length < sensors.count && ` The list has ${rows.length} of the ${whole(sensors.count)} sensors.`,
  );
  fill("sensors", table(["Sensor", "State", "Importance"], rows));
}
