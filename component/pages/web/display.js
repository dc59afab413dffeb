// The page of `tpctrack display`.

const {file, event: storedEvent} = pageData();
const display = new EventDisplay();
document.title = `Event ${storedEvent.number} of ${file}`;
document.body.append(
  html("header", {}, html("h1", {}, "tpctrack display"), html("span", {class: "faint"}, file)),
  display.node,
);
display.setEvent(storedEvent);
