const root = document.documentElement;

if (localStorage.theme) root.dataset.theme = localStorage.theme;

export function toggleTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  localStorage.theme = root.dataset.theme = next;
}
