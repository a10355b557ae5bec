//! Chooses scenarios by name.

use crate::error::{Result, usage};
use crate::text;

/// The items whose name holds, or with `exact` is, any of the filters. Each filter must find one.
pub fn filter<T>(items: Vec<T>, name: fn(&T) -> &str, filters: &[String], exact: bool) -> Result<Vec<T>> {
    let matches = |item: &T, filter: &String| if exact { name(item) == filter } else { name(item).contains(filter) };
    if let Some(idle) = filters.iter().find(|filter| !items.iter().any(|item| matches(item, filter))) {
        let parts = items.iter().flat_map(|item| name(item).split('/').filter(|_| !exact).chain([name(item)]));
        return Err(usage!("the filter `{idle}` matches no name{}", text::suggestion(idle, parts)));
    }
    Ok(items
        .into_iter()
        .filter(|item| filters.is_empty() || filters.iter().any(|filter| matches(item, filter)))
        .collect())
}
