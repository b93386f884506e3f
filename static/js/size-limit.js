// Refuses what is over a field's limit before it is sent, which could take minutes.

for (const field of document.querySelectorAll("[data-max-bytes]")) {
  field.addEventListener("input", () => {
    const bytes = field.files ? (field.files[0]?.size ?? 0) : new Blob([field.value]).size;
    const isTooLarge = bytes > Number(field.dataset.maxBytes);
    field.setCustomValidity(isTooLarge ? field.dataset.tooLarge : "");
    if (isTooLarge) field.reportValidity();
  });
}
