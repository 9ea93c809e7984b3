// Keeps a million objects, so that the collector copies them.
function fill(array) {
  for (let i = 0; i < array.length; i += 512) array[i] = 1;
}

const kept = [];
for (let i = 0; i < 1e6; i++) kept.push({ i });
for (let i = 0; i < 20; i++) fill(new Float64Array(1 << 20));
