import js from "@eslint/js";

// tsc knows which names a browser defines, so it is left to find the undefined ones.
export default [
  js.configs.recommended,
  { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } },
];
