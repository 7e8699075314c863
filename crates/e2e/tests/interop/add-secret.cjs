// Preloaded into the conformance suite, which has no option for a header. It adds the connector's
// secret to each request, as the tunnel does.
const { subscribe } = require("node:diagnostics_channel");

const header = [process.env.SECRET_HEADER, process.env.SECRET];
subscribe("undici:request:create", ({ request }) => request.addHeader(...header));
subscribe("http.client.request.created", ({ request }) => request.setHeader(...header));
