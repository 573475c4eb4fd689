//! Scatter plots on logarithmic axes, side by side, as SVG.

const COLOURS: [&str; 2] = ["#0072b2", "#d55e00"];
const SIZE: [f64; 2] = [340.0, 280.0];
const MARGIN: [f64; 2] = [80.0, 50.0];

pub struct Panel<'a> {
    pub title: &'a str,
    pub axes: [&'a str; 2],
    /// Each with its name.
    pub series: Vec<(&'a str, Vec<[f64; 2]>)>,
    /// Whether to draw the line on which x and y are equal.
    pub has_diagonal: bool,
}

/// Panels with no points are left out.
pub fn svg(panels: &[Panel]) -> String {
    let panels: Vec<_> = panels.iter().filter(|panel| panel.points().next().is_some()).collect();
    let step = SIZE[0] + 1.5 * MARGIN[0];
    let (width, height) = (step * panels.len() as f64, SIZE[1] + 2.0 * MARGIN[1]);
    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="13" text-anchor="middle">"#
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
    ];
    for (n, panel) in panels.iter().enumerate() {
        lines.push(format!(r#"<g transform="translate({} {})">"#, MARGIN[0] + step * n as f64, MARGIN[1] - 10.0));
        panel.draw(&mut lines);
        lines.push("</g>".into());
    }
    lines.join("\n") + "\n</svg>\n"
}

impl Panel<'_> {
    fn points(&self) -> impl Iterator<Item = &[f64; 2]> {
        self.series.iter().flat_map(|series| &series.1)
    }

    /// The powers of ten that enclose the points along an axis.
    fn decades(&self, axis: usize) -> (i32, i32) {
        let values = self.points().flat_map(|point| if self.has_diagonal { &point[..] } else { &point[axis..=axis] });
        let powers = values.map(|value| value.log10().floor() as i32);
        powers.fold((i32::MAX, i32::MIN), |(low, high), power| (low.min(power), high.max(power + 1)))
    }

    fn draw(&self, lines: &mut Vec<String>) {
        let ([width, height], decades) = (SIZE, [self.decades(0), self.decades(1)]);
        let along = |axis: usize, value: f64| {
            (value.log10() - f64::from(decades[axis].0)) / f64::from(decades[axis].1 - decades[axis].0)
        };
        let (x, y) = (|value| width * along(0, value), |value| height * (1.0 - along(1, value)));
        let text =
            |x: f64, y: f64, style: &str, text: &str| format!(r#"<text x="{x:.1}" y="{y:.1}"{style}>{text}</text>"#);
        let ticks = |axis: usize| (decades[axis].0..=decades[axis].1).map(|power| 10_f64.powi(power));
        for tick in ticks(0) {
            lines.push(format!(r#"<path d="M{:.1} 0v{height}" stroke="gainsboro"/>"#, x(tick)));
            lines.push(text(x(tick), height + 18.0, "", &tick.to_string()));
        }
        for tick in ticks(1) {
            lines.push(format!(r#"<path d="M0 {:.1}h{width}" stroke="gainsboro"/>"#, y(tick)));
            lines.push(text(-6.0, y(tick) + 4.0, r#" text-anchor="end""#, &tick.to_string()));
        }
        lines.push(text(width / 2.0, -16.0, r#" font-weight="bold""#, self.title));
        lines.push(text(width / 2.0, height + 42.0, "", self.axes[0]));
        lines.push(text(-height / 2.0, -62.0, r#" transform="rotate(-90)""#, self.axes[1]));
        lines.extend(self.has_diagonal.then(|| format!(r#"<path d="M0 {height}L{width} 0" stroke="gray"/>"#)));
        for (n, ((name, points), colour)) in self.series.iter().zip(COLOURS).enumerate() {
            lines.push(format!(r#"<g fill="{colour}">"#));
            lines.push(text(10.0, 20.0 + 18.0 * n as f64, r#" text-anchor="start" font-weight="bold""#, name));
            lines.extend(
                points
                    .iter()
                    .map(|&[a, b]| format!(r#"<circle cx="{:.1}" cy="{:.1}" r="3" opacity="0.6"/>"#, x(a), y(b))),
            );
            lines.push("</g>".into());
        }
    }
}
