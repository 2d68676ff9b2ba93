//! Builds statements, pipelines and stages.

use super::node::{Node, Parsed, Rule};
use super::{
    Assignment, Body, BodyKind, Expr, ExprKind, Fill, Group, Input, Item, JoinForm, JoinKind,
    MAX_STAGES, MAX_STATEMENTS, Name, OrderKey, Pattern, PatternStep, Pipeline, Pivot, Program,
    Reader, Reducer, Selection, Span, Stage, StageKind, Statement, StatementKind, advice,
    expression,
};
use crate::diagnostic::Diagnostic;
use mrql_schema::WriteMode;
use mrql_values::key::Direction;

pub fn program(node: &Node<'_>) -> Parsed<Program> {
    let statements = node
        .children()
        .filter(|child| !matches!(child.rule(), Rule::EOI | Rule::pipe));
    let statements: Vec<_> = statements
        .map(|child| statement(&child))
        .collect::<Parsed<_>>()?;
    if let Some(excess) = statements.get(MAX_STATEMENTS) {
        let message = format!("a program may have at most {MAX_STATEMENTS} statements");
        return Err(Diagnostic::new(message).at(excess.span, "one too many"));
    }
    Ok(Program {
        statements,
        span: Span::new(0, node.text().len()),
    })
}

fn statement(node: &Node<'_>) -> Parsed<Statement> {
    let kind = match node.rule() {
        Rule::source => StatementKind::Source {
            name: node.name()?,
            reader: reader(node)?,
        },
        Rule::param => StatementKind::Param {
            name: node.name()?,
            value: node.expression()?,
        },
        Rule::function => StatementKind::Function {
            name: node.name()?,
            parameters: parameters(node)?,
            body: node.expression()?,
        },
        Rule::reducer => StatementKind::Reducer(reducer(node)?),
        Rule::binding => StatementKind::Let {
            name: node.name()?,
            pipeline: pipeline(&node.get(Rule::pipeline)?)?,
        },
        Rule::result => StatementKind::Result {
            pipeline: pipeline(&node.get(Rule::pipeline)?)?,
            into: node
                .has(Rule::INTO)
                .then(|| node.expression())
                .transpose()?,
            partition_by: node
                .find(Rule::partition_by)
                .map_or(Ok(Vec::new()), |it| it.each(Rule::item, item))?,
            mode: match node.find(Rule::partition_by) {
                Some(it) if it.has(Rule::APPEND) => WriteMode::Append,
                Some(it) if it.has(Rule::REPLACE) => WriteMode::Replace,
                _ => WriteMode::Refuse,
            },
        },
        _ => return Err(node.unexpected()),
    };
    Ok(Statement {
        kind,
        span: node.span(),
    })
}

fn parameters(node: &Node<'_>) -> Parsed<Vec<Name>> {
    node.get(Rule::parameters)?
        .each(Rule::name, |name| Ok(name.as_name()))
}

fn assignment(node: &Node<'_>) -> Parsed<Assignment> {
    Ok(Assignment {
        name: node.name()?,
        value: node.expression()?,
        span: node.span(),
    })
}

fn reducer(node: &Node<'_>) -> Parsed<Reducer> {
    let assignments = |section: Node<'_>| section.each(Rule::assignment, assignment);
    Ok(Reducer {
        name: node.name()?,
        parameters: parameters(node)?,
        state: assignments(node.get(Rule::state)?)?,
        step: assignments(node.get(Rule::step)?)?,
        merge: node.find(Rule::merge).map(assignments).transpose()?,
        result: node.expression()?,
        span: node.span(),
    })
}

/// The reader or the bare path that is a child of `parent`.
fn reader(parent: &Node<'_>) -> Parsed<Reader> {
    let bare = |path: Expr| Reader {
        format: None,
        span: path.span,
        path: Some(path),
        options: Vec::new(),
    };
    let Some(node) = parent.find(Rule::reader) else {
        return parent.expression().map(bare);
    };
    let (name, span) = (node.name()?, node.span());
    let options = node.each(Rule::option, assignment)?;
    let mut arguments = node.each(Rule::expression, expression::build)?;
    match arguments.get(1) {
        None => Ok(Reader {
            format: Some(name),
            path: arguments.pop(),
            options,
            span,
        }),
        Some(_) if name.text == "concat" && options.is_empty() => Ok(bare(Expr {
            kind: ExprKind::Call { name, arguments },
            span,
        })),
        Some(_) if name.text.eq_ignore_ascii_case("generate_series") => {
            Err(Diagnostic::new("mrql has no `generate_series`")
                .at(name.span, "")
                .help(advice::FILL))
        }
        Some(second) => Err(Diagnostic::new(format!(
            "`{}` takes one path, and then options",
            name.text
        ))
        .at(second.span, "a second path")
        .help("write an option as `name: value`; read several files with a glob or with `union`")),
    }
}

fn pipeline(node: &Node<'_>) -> Parsed<Pipeline> {
    let mut pipeline = Pipeline {
        input: None,
        stages: Vec::new(),
        span: node.span(),
    };
    for child in node.children().filter(|child| child.rule() != Rule::pipe) {
        if let Some(input) = child.find(Rule::input) {
            pipeline.input = Some(match input.find(Rule::name) {
                Some(name) => Input::Named(name.as_name()),
                None => Input::Reader(reader(&input)?),
            });
        }
        if pipeline.stages.len() == MAX_STAGES {
            let message = format!("a pipeline may have at most {MAX_STAGES} stages");
            return Err(Diagnostic::new(message).at(child.span(), "one too many"));
        }
        if child.rule() != Rule::from {
            pipeline.stages.push(Stage {
                kind: stage(&child)?,
                span: child.span(),
            });
        }
    }
    Ok(pipeline)
}

fn stage(node: &Node<'_>) -> Parsed<StageKind> {
    Ok(match node.rule() {
        Rule::filter if node.has(Rule::CONTEXT) => {
            let [condition, rows] = two_expressions(node)?;
            StageKind::Context { condition, rows }
        }
        Rule::parse => {
            let [text, pattern] = two_expressions(node)?;
            StageKind::Parse { text, pattern }
        }
        Rule::contrast => StageKind::Contrast(node.expression()?),
        Rule::filter => StageKind::Where(node.expression()?),
        Rule::derive => StageKind::Derive(items(node)?),
        Rule::select => select(node)?,
        Rule::rename => StageKind::Rename(node.each(Rule::assignment, assignment)?),
        Rule::unpivot => StageKind::Unpivot(expressions(node)?),
        Rule::pivot => StageKind::Pivot(pivot(node)?.into()),
        Rule::fill => StageKind::Fill(fill(node)?.into()),
        Rule::sample => StageKind::Sample(node.expression()?),
        Rule::drop => StageKind::Drop(node.each(Rule::expression, column)?),
        Rule::explode => StageKind::Explode(item(&node.get(Rule::item)?)?),
        Rule::template => StageKind::Template(item(&node.get(Rule::item)?)?),
        Rule::join => StageKind::Join {
            form: join_form(node),
            input: node.name()?,
            on: node.expression()?,
        },
        Rule::union => StageKind::Union(node.name()?),
        Rule::group | Rule::group_from => StageKind::Group(Group {
            keys: items(node.find(Rule::rollup).as_ref().unwrap_or(node))?,
            rollup: node.find(Rule::rollup).map(|rollup| rollup.span()),
            order: node.each(Rule::order_key, order_key)?,
            body: node.find(Rule::body).as_ref().map(body).transpose()?,
        }),
        Rule::body => StageKind::Group(Group {
            keys: Vec::new(),
            rollup: None,
            order: Vec::new(),
            body: Some(body(node)?),
        }),
        Rule::count_by => StageKind::CountBy(items(node)?),
        Rule::distinct if node.has(Rule::star) => StageKind::Distinct(None),
        Rule::distinct => StageKind::Distinct(Some(items(node)?)),
        Rule::sort => StageKind::Sort(node.each(Rule::order_key, order_key)?),
        Rule::assertion => StageKind::Assert {
            condition: node.expression()?,
            message: expressions(node)?.into_iter().nth(1),
        },
        Rule::limit => StageKind::Limit(node.expression()?),
        _ => return Err(node.unexpected()),
    })
}

fn expressions(node: &Node<'_>) -> Parsed<Vec<Expr>> {
    node.each(Rule::expression, expression::build)
}

fn two_expressions(node: &Node<'_>) -> Parsed<[Expr; 2]> {
    expressions(node)?.try_into().map_err(|_| node.unexpected())
}

fn select(node: &Node<'_>) -> Parsed<StageKind> {
    let listed = || node.children().filter(|child| child.rule() != Rule::SELECT);
    if let Some(second) = listed().filter(|child| child.rule() == Rule::star).nth(1) {
        return Err(
            Diagnostic::new("`select` takes one `*`").at(second.span(), "this is the second")
        );
    }
    let selection = |child: Node<'_>| match child.rule() {
        Rule::star => Ok(Selection::Others),
        Rule::spread => (child.each(Rule::name, |name| Ok(name.as_name()))).map(Selection::Fields),
        _ => item(&child).map(Selection::Item),
    };
    let selections = listed().map(selection).collect::<Parsed<_>>()?;
    Ok(StageKind::Select(selections))
}

fn pivot(node: &Node<'_>) -> Parsed<Pivot> {
    let mut parts = expressions(node)?.into_iter();
    let (value, by) = parts
        .next()
        .zip(parts.next())
        .ok_or_else(|| node.unexpected())?;
    let (by, listed) = match by.kind {
        ExprKind::In { value, list } => (*value, Some(*list)),
        _ => (by, None),
    };
    Ok(Pivot {
        value,
        by,
        listed,
        otherwise: parts.next(),
    })
}

fn fill(node: &Node<'_>) -> Parsed<Fill> {
    let [column, step] = two_expressions(node)?;
    Ok(Fill {
        column,
        step,
        over: node
            .find(Rule::over)
            .map(|over| over.expression())
            .transpose()?,
        per: node
            .find(Rule::per)
            .as_ref()
            .map_or(Ok(Vec::new()), expressions)?,
        with: node.each(Rule::assignment, assignment)?,
    })
}

fn join_form(node: &Node<'_>) -> JoinForm {
    let kind = match node.children().next().map(|first| first.rule()) {
        Some(Rule::FULL) => JoinKind::Full,
        Some(Rule::LEFT) => JoinKind::Left,
        Some(Rule::SEMI) => JoinKind::Semi,
        Some(Rule::ANTI) => JoinKind::Anti,
        _ => JoinKind::Inner,
    };
    if node.has(Rule::ASOF) {
        JoinForm::AsOf(kind)
    } else {
        JoinForm::Plain(kind)
    }
}

fn body(node: &Node<'_>) -> Parsed<Body> {
    let kind = match node.children().next().map(|keyword| keyword.rule()) {
        Some(Rule::AGGREGATE) => BodyKind::Aggregate(items(node)?),
        Some(Rule::WINDOW) => BodyKind::Window(items(node)?),
        Some(Rule::TAKE) => BodyKind::Take(node.expression()?),
        Some(Rule::pattern) => BodyKind::Match(pattern(&node.get(Rule::pattern)?)?),
        _ => BodyKind::Count,
    };
    Ok(Body {
        kind,
        span: node.span(),
    })
}

fn pattern(node: &Node<'_>) -> Parsed<Pattern> {
    let step = |step: &Node<'_>| {
        Ok(PatternStep {
            name: step.find(Rule::name).map(|name| name.as_name()),
            condition: step.expression()?,
            at_least: expressions(step)?.into_iter().nth(1),
            span: step.span(),
        })
    };
    Ok(Pattern {
        steps: node.each(Rule::pattern_step, step)?,
        within: expressions(node)?.pop(),
    })
}

fn items(node: &Node<'_>) -> Parsed<Vec<Item>> {
    node.each(Rule::item, item)
}

fn item(node: &Node<'_>) -> Parsed<Item> {
    Ok(Item {
        name: node.find(Rule::name).map(|name| name.as_name()),
        value: node.expression()?,
        span: node.span(),
    })
}

fn order_key(node: &Node<'_>) -> Parsed<OrderKey> {
    let direction = if node.has(Rule::DESC) {
        Direction::Descending
    } else {
        Direction::Ascending
    };
    Ok(OrderKey {
        value: node.expression()?,
        direction,
        span: node.span(),
    })
}

/// An expression that is only a name, or fields of one.
fn column(node: &Node<'_>) -> Parsed<Expr> {
    let column = expression::build(node)?;
    let mut root = &column;
    while let ExprKind::Field { base, .. } = &root.kind {
        root = base;
    }
    if !matches!(root.kind, ExprKind::Name(_)) {
        return Err(Diagnostic::new("`drop` takes the names of columns")
            .at(column.span, "not a name")
            .help("to drop rows, use `where`; a name with spaces or signs goes in backticks"));
    }
    Ok(column)
}
