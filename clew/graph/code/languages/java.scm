[(identifier) (type_identifier) (this) (super) (integral_type) (floating_point_type) (boolean_type)] @word
[(scoped_identifier) (scoped_type_identifier)] @path
[(parenthesized_expression) (update_expression) (unary_expression)] @through
[(field_declaration) (constant_declaration)] @wrapper
[(type_bound) (catch_type)] @either
[(string_literal)] @literal.String
[(character_literal)] @literal.char
[(true) (false) (instanceof_expression)] @literal.boolean
[(null_literal)] @literal.null
[(decimal_integer_literal) (hex_integer_literal) (octal_integer_literal) (binary_integer_literal)] @literal.int
[(decimal_floating_point_literal) (hex_floating_point_literal)] @literal.double
[(binary_expression)] @arithmetic

[(block) (for_statement) (enhanced_for_statement) (catch_clause) (try_with_resources_statement) (switch_rule)] @scope
(switch_block) @scope
(import_declaration) @import
(package_declaration [(identifier) (scoped_identifier)] @name @rest) @module

(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(enum_constant name: (_) @name @inner body: (_) @class)
(object_creation_expression type: (_) @type (class_body) @class)
(interface_declaration name: (_) @name) @interface
(annotation_type_declaration name: (_) @name) @interface
(superclass (_) @base)
(super_interfaces (type_list (_) @base))
(extends_interfaces (type_list (_) @base))
(type_parameter (type_identifier) @name (type_bound)? @type) @generic

(method_declaration type: (_) @result name: (_) @name) @function
(annotation_type_element_declaration type: (_) @result name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(compact_constructor_declaration name: (_) @name) @function
(lambda_expression) @function
(lambda_expression parameters: (identifier) @name @parameter)
(inferred_parameters (identifier) @name @parameter)
(formal_parameter type: (_) @type name: (_) @name dimensions: (_)? @array) @parameter
(spread_parameter (_) @type . (variable_declarator name: (_) @name @rest)) @parameter

(record_declaration parameters: (_ (formal_parameter type: (_) @type name: (_) @name) @bind))
(local_variable_declaration
  type: (_) @type declarator: (_ name: (_) @name dimensions: (_)? @array value: (_)? @value) @bind)
(field_declaration type: (_) @type declarator: (_ name: (_) @name dimensions: (_)? @array value: (_)? @value) @bind)
(field_declaration (modifiers "static" "final") type: (_) @type declarator: (_ name: (_) @name @constant) @bind)
(constant_declaration type: (_) @type declarator: (_ name: (_) @name @constant) @bind)
(enum_declaration name: (_) @type body: (_ (enum_constant name: (_) @name @constant !body) @bind))
(enum_declaration name: (_) @type body: (_ (enum_constant name: (_) @name body: (_)) @bind))
(enhanced_for_statement type: (_) @type name: (_) @name @bind value: (_) @value @each)
(resource type: (_) @type name: (_) @name value: (_) @value) @bind
(catch_formal_parameter (catch_type) @type name: (_) @name) @bind
(instanceof_expression right: (_) @type name: (_) @name @bind)
(type_pattern . (_) @type (identifier) @name) @bind
(return_statement (lambda_expression) @return)

(method_invocation object: (_)? @of name: (_) @name arguments: (_) @arguments) @call
(object_creation_expression type: (_) @callee arguments: (_) @arguments) @new
(explicit_constructor_invocation constructor: (_) @callee arguments: (_) @arguments) @new
(enum_declaration name: (_) @callee body: (_ (enum_constant name: (_) @name arguments: (_)? @arguments) @new))
(method_reference . (_) @of (identifier) @name .) @mention
(method_reference . (_) @callee "new") @mention
(field_access object: (_) @type field: (this)) @cast
(field_access object: (_) @of field: (_) @name) @member
(array_access array: (_) @of) @index
(generic_type . (_) @of (type_arguments) @arguments) @apply
(wildcard (_) @value .) @either
(annotated_type (_) @value .) @either
(array_type element: (_) @type) @list.array
(array_creation_expression type: (_) @type) @list.array
(class_literal (_) @type) @list.Class
(cast_expression type: (_) @type) @cast
(ternary_expression consequence: (_) @value alternative: (_) @value) @either
(assignment_expression left: (_) @value) @either
(binary_expression operator: ["==" "!=" "<" ">" "<=" ">=" "&&" "||"]) @literal.boolean
([(decimal_integer_literal) (hex_integer_literal)] @literal.long (#match? @literal.long "[lL]$"))
((decimal_floating_point_literal) @literal.float (#match? @literal.float "[fF]$"))
