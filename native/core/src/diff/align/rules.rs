//! The options, with their paths resolved and their numbers checked.

use bigdecimal::{BigDecimal, Signed, Zero};

use super::{Domain, Node, Setup, Shape};
use crate::diff::options::{EVERYWHERE, NumberByPath};
use crate::diff::values::Tolerance;
use crate::diff::{Left, Right, Side};
use crate::path::{Path, Segment};
use crate::schema::DataType;
use crate::{Error, Result};

/// Keeps the arithmetic on a tolerance small; no Spark number comes near it.
const MAX_EXPONENT: i64 = 400;

type Numbers = Vec<(Path, BigDecimal)>;

#[derive(Default)]
pub struct Rules {
    pub case_sensitive: bool,
    pub keys: Vec<Path>,
    /// An ignored left field takes its partner with it; the right side lists only fields that the left lacks.
    pub ignored: [Vec<Path>; 2],
    pub mapping: Vec<[Path; 2]>,
    abs_tol: Numbers,
    rel_tol: Numbers,
    time_tol: Numbers,
    ignore_case: Vec<Path>,
    ignore_whitespace: Vec<Path>,
    /// The arrays themselves, not what they hold.
    unordered: Vec<Path>,
    all_unordered: bool,
}

struct Resolver<'a>(&'a Setup);

impl Resolver<'_> {
    fn on(&self, side: Side, option: &str, text: &str) -> Result<(Path, &DataType)> {
        let place = format!("the {} table", side.name());
        let found = Path::resolve(text, &self.0.schemas[side], self.0.case_sensitive, &place);
        found
            .map(|(path, field)| (path, &field.data_type))
            .map_err(|error| Error::Analysis(format!("{option}: {error}")))
    }

    fn scope(&self, option: &str, text: &str) -> Result<Path> {
        if text == EVERYWHERE { Ok(Path::default()) } else { Ok(self.on(Left, option, text)?.0) }
    }

    fn scopes(&self, option: &str, texts: &[String]) -> Result<Vec<Path>> {
        texts.iter().map(|text| self.scope(option, text)).collect()
    }

    fn numbers(&self, option: &str, numbers: &NumberByPath) -> Result<Numbers> {
        let resolve = |(path, text): (&String, &String)| {
            let is_valid = |n: &BigDecimal| !n.is_negative() && n.fractional_digit_count().abs() <= MAX_EXPONENT;
            let number = text.parse().ok().filter(is_valid);
            let number = number
                .ok_or_else(|| Error::Argument(format!("{option} must be zero or more, and finite, not {text}")))?;
            Ok((self.scope(option, path)?, number))
        };
        numbers.iter().map(resolve).collect()
    }
}

/// `items!` names its array where an option is about the array.
fn without_trailing_elements(path: &Path) -> Path {
    path.prefix(path.segments().iter().rposition(|segment| *segment != Segment::Element).map_or(0, |last| last + 1))
}

/// Where `path` lies once `from`, which holds it, has moved to `to`.
pub fn rebased(path: &Path, from: &Path, to: &Path) -> Path {
    path.segments()[from.segments().len()..].iter().cloned().fold(to.clone(), |path, segment| path.join(segment))
}

impl Rules {
    /// No key and no options.
    pub fn strict(case_sensitive: bool) -> Self {
        Self { case_sensitive, ..Self::default() }
    }

    pub fn new(setup: &Setup) -> Result<Self> {
        let (options, resolver) = (&setup.options, Resolver(setup));
        let mut rules = Self {
            abs_tol: resolver.numbers("abs_tol", &options.abs_tol)?,
            rel_tol: resolver.numbers("rel_tol", &options.rel_tol)?,
            time_tol: resolver.numbers("time_tol", &options.time_tol)?,
            ignore_case: resolver.scopes("ignore_case", &options.ignore_case)?,
            ignore_whitespace: resolver.scopes("ignore_whitespace", &options.ignore_whitespace)?,
            ..Self::strict(setup.case_sensitive)
        };
        for (left, right) in &options.column_mapping {
            let pair = [resolver.on(Left, "column_mapping", left)?.0, resolver.on(Right, "column_mapping", right)?.0];
            if let Some(side) =
                [Left, Right].into_iter().find(|&side| rules.mapping.iter().any(|known| known[side] == pair[side]))
            {
                return Err(Error::Argument(format!("column_mapping names {} twice", pair[side].quoted())));
            }
            rules.mapping.push(pair);
        }
        for text in &options.ignore_columns {
            rules.ignore(&resolver, text)?;
        }
        for text in options.join_cols.iter().flatten() {
            rules.add_key(&resolver, text)?;
        }
        for text in &options.ignore_array_order {
            rules.ignore_order(&resolver, text)?;
        }
        Ok(rules)
    }

    fn ignore(&mut self, resolver: &Resolver, text: &str) -> Result<()> {
        let on =
            |side| resolver.on(side, "ignore_columns", text).map(|(path, _)| (side, without_trailing_elements(&path)));
        let (side, path) = on(Left).or_else(|error| on(Right).map_err(|_| error))?;
        if path.segments().contains(&Segment::Key) {
            return Err(Error::Argument(format!(
                "ignore_columns: {} is a map's key; ignore the whole map",
                path.quoted()
            )));
        }
        self.ignored[side].push(path);
        Ok(())
    }

    fn add_key(&mut self, resolver: &Resolver, text: &str) -> Result<()> {
        let (path, _) = resolver.on(Left, "join_cols", text)?;
        resolver.on(Right, "join_cols", &self.on_the_right(&path).to_string())?;
        if matches!(path.repeated_part().segments().last(), Some(Segment::Key | Segment::Value)) {
            return Err(Error::Analysis(format!("join_cols: {} is in a map, which is keyed already", path.quoted())));
        }
        if self.ignored[Left].iter().any(|ignored| path.starts_with(ignored)) {
            return Err(Error::Argument(format!("{} is in both join_cols and ignore_columns", path.quoted())));
        }
        if !self.keys.contains(&path) {
            self.keys.push(path);
        }
        Ok(())
    }

    fn ignore_order(&mut self, resolver: &Resolver, text: &str) -> Result<()> {
        if text == EVERYWHERE {
            self.all_unordered = true;
            return Ok(());
        }
        let arrays = match resolver.on(Left, "ignore_array_order", text)? {
            (path, DataType::Array(_)) => vec![path],
            (path, _) if path.segments().last() == Some(&Segment::Element) => {
                vec![path.prefix(path.segments().len() - 1)]
            }
            (path, container) => {
                let inside = container.descendants(&path).into_iter();
                inside
                    .filter(|(_, field)| matches!(field.data_type, DataType::Array(_)))
                    .map(|(path, _)| path)
                    .collect()
            }
        };
        if arrays.is_empty() {
            return Err(Error::Argument(format!("ignore_array_order: \"{text}\" is not an array and holds none")));
        }
        self.unordered.extend(arrays);
        Ok(())
    }

    /// Where `column_mapping` puts a left field.
    fn on_the_right(&self, path: &Path) -> Path {
        let mapped = self.mapping.iter().filter(|pair| path.starts_with(&pair[Left]));
        mapped.max_by_key(|pair| pair[Left].segments().len()).map_or(path.clone(), |[from, to]| rebased(path, from, to))
    }

    pub fn is_key(&self, path: &Path) -> bool {
        path.segments().contains(&Segment::Key) || self.keys.iter().any(|key| path.starts_with(key))
    }

    /// The paths that were given a tolerance of their own.
    pub fn tolerance_scopes(&self) -> Vec<Path> {
        let scopes = self.abs_tol.iter().chain(&self.rel_tol).chain(&self.time_tol).map(|(scope, _)| scope);
        scopes.filter(|scope| !scope.segments().is_empty()).cloned().collect()
    }

    pub fn is_unordered(&self, array: &Path) -> bool {
        !self.is_key(array) && (self.all_unordered || self.unordered.contains(array))
    }

    /// The leaf at `path`, with the options that apply to it.
    pub fn leaf(&self, path: &Path, mut domain: Domain) -> Shape {
        if self.is_key(path) {
            return Shape::Leaf { domain, tolerance: None };
        }
        let within = |scopes: &[Path]| scopes.iter().any(|scope| path.starts_with(scope));
        if domain.is_text() {
            domain = Domain::Text {
                ignore_case: within(&self.ignore_case),
                ignore_whitespace: within(&self.ignore_whitespace),
            };
        }
        let nearest = |numbers: &Numbers| {
            let applying = numbers.iter().filter(|(scope, _)| path.starts_with(scope));
            applying
                .max_by_key(|(scope, _)| scope.segments().len())
                .map_or(BigDecimal::zero(), |(_, number)| number.clone())
        };
        let tolerance = match domain {
            Domain::Temporal { nanos_per_tick, .. } => {
                let ticks =
                    nearest(&self.time_tol) * BigDecimal::from(1_000_000_000) / BigDecimal::from(nanos_per_tick);
                Tolerance::of_whole_numbers(ticks, BigDecimal::zero())
            }
            Domain::Exact { scale, .. } => Tolerance::of_whole_numbers(
                nearest(&self.abs_tol) * BigDecimal::new(1.into(), -i64::from(scale)),
                nearest(&self.rel_tol),
            ),
            _ if domain.is_number() => Tolerance::new(nearest(&self.abs_tol), nearest(&self.rel_tol)),
            _ => None,
        };
        Shape::Leaf { domain, tolerance }
    }

    /// Refuses an option whose path holds nothing that it could apply to: that is a mistake, not a no-op.
    pub fn check_applied(&self, root: &Node) -> Result<()> {
        let nodes = root.flatten();
        let check = |option: &str, scope: &Path, what: &str, fits: fn(Domain) -> bool| {
            let applies =
                |node: &&Node| node.path.starts_with(scope) && !node.is_key && node.domain().is_some_and(fits);
            if scope.segments().is_empty() || nodes.iter().any(applies) {
                return Ok(());
            }
            Err(Error::Argument(format!("{option}: {} holds no compared {what} outside the key", scope.quoted())))
        };
        for (option, numbers) in [("abs_tol", &self.abs_tol), ("rel_tol", &self.rel_tol)] {
            numbers.iter().try_for_each(|(scope, _)| check(option, scope, "number", Domain::is_number))?;
        }
        self.time_tol
            .iter()
            .try_for_each(|(scope, _)| check("time_tol", scope, "date or time", Domain::is_temporal))?;
        for (option, scopes) in [("ignore_case", &self.ignore_case), ("ignore_whitespace", &self.ignore_whitespace)] {
            scopes.iter().try_for_each(|scope| check(option, scope, "string", Domain::is_text))?;
        }
        Ok(())
    }
}
