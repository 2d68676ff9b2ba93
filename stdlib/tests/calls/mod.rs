//! Checks and makes single calls of functions.

use mrql_stdlib::{Argument, Environment, Function, lookup};
use mrql_values::Constant::{self, List};
use mrql_values::{Arena, Type};

pub fn text(text: &str) -> Constant {
    Constant::Text(text.to_owned())
}

pub fn type_of(constant: &Constant) -> Type {
    match constant {
        List(items) => Type::list(items.first().map_or(Type::Null, type_of)),
        other => other.ty().unwrap(),
    }
}

pub fn constants(values: &[Constant]) -> Vec<Argument> {
    values
        .iter()
        .map(|value| Argument {
            ty: type_of(value),
            constant: Some(value.clone()),
        })
        .collect()
}

pub fn run(
    function: &Function,
    arguments: &[Argument],
    values: &[Constant],
    environment: &Environment,
) -> Result<Constant, String> {
    let arena = Arena::new();
    let values: Vec<_> = values.iter().map(|value| value.value(&arena)).collect();
    let returns = function
        .resolve(arguments)
        .map_or(Type::Null, |it| it.returns);
    let result = function
        .kernel(arguments, &returns, environment)
        .and_then(|mut kernel| kernel.call(&values, &arena));
    result.map(Constant::from).map_err(|fault| fault.message)
}

pub fn call_in(
    environment: &Environment,
    name: &str,
    values: &[Constant],
) -> Result<Constant, String> {
    let (function, arguments) = (lookup(name).unwrap(), constants(values));
    function
        .resolve(&arguments)
        .map_err(|mismatch| mismatch.message)?;
    run(function, &arguments, values, environment)
}

pub fn call(name: &str, values: &[Constant]) -> Result<Constant, String> {
    call_in(&Environment::default(), name, values)
}
