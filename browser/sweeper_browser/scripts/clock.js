// Moves the page's date, and nothing else: timers and performance.now() stay real.
([year, month, day], openedAt) => {
  const Real = Date;
  // At noon, so that the day is the same in UTC, and lasts for any trial.
  const shift = new Real(year, month - 1, day, 12) - openedAt;
  const realNow = Real.now;
  const now = (Real.now = () => realNow() + shift);
  window.Date = Real.prototype.constructor = new Proxy(Real, {
    apply: () => new Real(now()).toString(),
    construct: (_, args, target) => Reflect.construct(Real, args.length ? args : [now()], target),
  });

  const formats = Intl.DateTimeFormat.prototype;
  const { formatToParts } = formats;
  const format = Object.getOwnPropertyDescriptor(formats, "format").get;
  formats.formatToParts = function (date = now()) {
    return formatToParts.call(this, date);
  };
  Object.defineProperty(formats, "format", {
    get() {
      return (date = now()) => format.call(this)(date);
    },
  });

  if (!window.Temporal) return;
  const { Now, Instant } = Temporal;
  const zoned = (zone = Now.timeZoneId()) => Now.instant().toZonedDateTimeISO(zone);
  Object.assign(Now, {
    instant: () => Instant.fromEpochMilliseconds(now()),
    zonedDateTimeISO: zoned,
    plainDateTimeISO: (zone) => zoned(zone).toPlainDateTime(),
    plainDateISO: (zone) => zoned(zone).toPlainDate(),
    plainTimeISO: (zone) => zoned(zone).toPlainTime(),
  });
}
