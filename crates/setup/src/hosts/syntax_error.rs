/// Where and why a config does not parse.
#[derive(Debug)]
pub struct SyntaxError {
    pub line: usize,
    pub detail: String,
}
