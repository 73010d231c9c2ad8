[(identifier) (type_identifier) (property_identifier) (private_property_identifier) (this) (super) (this_type)] @word
[(shorthand_property_identifier) (shorthand_property_identifier_pattern) (predefined_type)] @word
[(nested_type_identifier) (nested_identifier)] @path
[(parenthesized_expression) (non_null_expression) (satisfies_expression) (type_annotation) (parenthesized_type)] @through
[(readonly_type) (type_query) (constraint) (rest_pattern) (assignment_pattern) (instantiation_expression)] @through
[(export_statement) (lexical_declaration) (variable_declaration) (ambient_declaration)] @wrapper
[(array_pattern) (tuple_type)] @tuple
[(object_pattern)] @record
[(union_type) (intersection_type)] @either
[(array) (array_type)] @list
[(string) (template_string) (number) (regex) (true) (false)] @literal
[(spread_element)] @spread
[(await_expression)] @await

[(statement_block) (for_statement) (for_in_statement) (catch_clause) (switch_body)] @scope
(import_statement source: (_)) @import
(import_require_clause) @import
(export_statement source: (_)) @import
(export_statement declaration: (_) @public)
(export_statement "default" declaration: (_ name: (_) @value) @default) @export
(export_statement value: (_) @value @default) @export
(export_statement "=" . (_) @value @default @rest) @export
(export_statement (export_clause (export_specifier name: (_) @value alias: (_)? @name) @export) !source)
(assignment_expression left: (member_expression) @_l right: (_) @value @default @rest (#eq? @_l "module.exports")) @export
(assignment_expression
  left: (member_expression object: (_) @_l property: (_) @name) right: (_) @value
  (#any-of? @_l "exports" "module.exports")) @export

(class_declaration name: (_) @name) @class
(abstract_class_declaration name: (_) @name) @class
(class name: (_)? @name body: (_)) @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @named
(type_alias_declaration name: (_) @name value: (_) @type) @alias
(internal_module name: (_) @name body: (_)) @module
[(object) (object_type)] @shape
(extends_clause value: (_) @base type_arguments: (_)? @arguments)
(implements_clause (_) @base)
(extends_type_clause type: (_) @base)
(object (spread_element (_) @base @embedded))
(type_parameter name: (_) @name constraint: (_)? @type) @generic

(function_declaration name: (_) @name @detached return_type: (_)? @result) @function
(generator_function_declaration name: (_) @name @detached return_type: (_)? @result) @function
(function_signature name: (_) @name return_type: (_)? @result) @function
(function_expression name: (_)? @name return_type: (_)? @result) @function @detached
(generator_function name: (_)? @name return_type: (_)? @result) @function @detached
(arrow_function return_type: (_)? @result) @function
(method_definition name: (_) @name return_type: (_)? @result) @function
(method_signature name: (_) @name return_type: (_)? @result) @function
(abstract_method_signature name: (_) @name return_type: (_)? @result) @function
(call_signature return_type: (_)? @result) @function @callable
(function_type return_type: (_) @result) @function
(arrow_function body: (expression) @return)
(return_statement (_) @return)

(arrow_function parameter: (_) @name @parameter)
(required_parameter pattern: (_) @name type: (_)? @type value: (_)? @optional) @parameter
(required_parameter pattern: (rest_pattern) @rest) @parameter
(optional_parameter pattern: (_) @name @optional type: (_)? @type) @parameter
(required_parameter [(accessibility_modifier) "readonly"] pattern: (_) @name type: (_)? @type) @field
(optional_parameter [(accessibility_modifier) "readonly"] pattern: (_) @name type: (_)? @type) @field

(variable_declarator name: (_) @name type: (_)? @type value: (_)? @value) @bind
(public_field_definition name: (_) @name type: (_)? @type value: (_)? @value) @bind
(property_signature name: (_) @name type: (_) @type) @bind
(pair key: (_) @name value: (_) @value) @bind
(shorthand_property_identifier) @name @value @bind
(for_in_statement left: (_) @name @bind "of" right: (_) @value @each)
(for_in_statement left: (_) @name @bind "in")
(catch_clause parameter: (_) @name @bind)
(assignment_expression left: [(identifier) (member_expression)] @name right: (_) @value) @assign
(if_statement
  condition: (_ (binary_expression left: (identifier) @name operator: "instanceof" right: (_) @type))
  consequence: (_) @narrow)
(pair_pattern key: (_) @name value: (_) @value) @pick
(object_assignment_pattern left: (_) @name @value) @pick

(call_expression function: (import) arguments: (_ . (string) @name)) @require
(call_expression function: (identifier) @_f arguments: (_ . (string) @name) (#eq? @_f "require")) @require
(call_expression function: (super) @callee arguments: (_) @arguments) @new
(call_expression function: (_) @callee arguments: (_) @arguments) @call
(new_expression constructor: (_) @callee type_arguments: (_)? @type arguments: (_)? @arguments) @new
(decorator [(identifier) (member_expression)] @callee) @call
(member_expression object: (_) @of property: (_) @name) @member
(lookup_type . (_) @of (literal_type (string (_) @name))) @member
(subscript_expression object: (_) @of) @index
(generic_type name: (_) @of type_arguments: (_) @arguments) @apply
(as_expression . (_) @value "const") @either
(as_expression . (_) @value (_) @type .) @cast
(ternary_expression consequence: (_) @value alternative: (_) @value) @either
(binary_expression operator: ["||" "??"]) @either
(binary_expression operator: "&&" right: (_) @value) @either
(assignment_expression right: (_) @value) @either
