// Figures and times, as text.

const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

const whole = (number) => (number == null ? "–" : Math.round(number).toLocaleString("en-US"));
const decimal = (number) => (number == null ? "–" : number.toFixed(3));
const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}\u00a0%`);
const setting = (share) => `${Number((100 * share).toPrecision(10))}\u00a0%`;
const interval = (ends) => (ends == null ? "" : `${(100 * ends[0]).toFixed(1)} to ${percent(ends[1])}`);
const rate = (number) => (number > 0 && number < 10 ? number.toFixed(1) : whole(number));
const counted = (count, noun, plural = `${noun}s`) => `${whole(count)} ${count === 1 ? noun : plural}`;
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function duration(seconds) {
  const units = { day: 86400, hour: 3600, minute: 60 };
  const [unit, size] = Object.entries(units).find(([, size]) => seconds >= 2 * size) ?? ["second", 1];
  return counted(Math.floor(seconds / size), unit);
}

function clockTime(seconds) {
  const date = new Date(1000 * seconds);
  const today = date.toDateString() === new Date().toDateString();
  return today ? date.toLocaleTimeString() : date.toLocaleString();
}
