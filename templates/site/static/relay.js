// Passes on an answer that came without the worker's cookie. Not a module, since it may run in the sandbox.
{
  const form = document.querySelector("form");
  const fields = [...new FormData(form)];
  if (window === top) HTMLFormElement.prototype.submit.call(form);
  else top.postMessage({ crowdops: "submit", fields }, location.origin);
}
