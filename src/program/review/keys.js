// A key presses the button or follows the link that names it. A key that is held down counts once.
addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const controls = [...document.querySelectorAll("[aria-keyshortcuts]")];
  // A keyboard of another script gives other letters, so there the key's place counts.
  const letter = /^[a-z]$/i.test(event.key) ? event.key : event.code.replace(/^Key/, "");
  controls.find((control) => control.getAttribute("aria-keyshortcuts") === letter.toUpperCase())?.click();
});
